CREATE TABLE IF NOT EXISTS `post` (
  `id` BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  `user_id` BIGINT UNSIGNED NOT NULL,
  `like_count` BIGINT UNSIGNED NOT NULL DEFAULT 0,
  KEY by_author (`user_id`)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS `post_like` (
  `post_id` BIGINT UNSIGNED NOT NULL,
  `user_id` BIGINT UNSIGNED NOT NULL,
  `created_at` DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)),
  PRIMARY KEY (`post_id`, `user_id`),
  KEY by_user (`user_id`, `post_id`)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS `comment` (
  `id` BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  `user_id` BIGINT UNSIGNED NOT NULL,
  `like_count` BIGINT UNSIGNED NOT NULL DEFAULT 0,
  KEY by_author (`user_id`)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS `comment_like` (
  `comment_id` BIGINT UNSIGNED NOT NULL,
  `user_id` BIGINT UNSIGNED NOT NULL,
  `created_at` DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)),
  PRIMARY KEY (`comment_id`, `user_id`),
  KEY by_user (`user_id`, `comment_id`)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS `follow` (
  `entity_type` INT NOT NULL,
  `entity_id` BIGINT UNSIGNED NOT NULL,
  `user_id` BIGINT UNSIGNED NOT NULL,
  `created_at` DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)),
  PRIMARY KEY (`entity_type`, `entity_id`, `user_id`),
  KEY by_user (`user_id`, `entity_type`, `entity_id`)
) ENGINE=InnoDB;
