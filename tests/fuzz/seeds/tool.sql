/*M!999999\- enable the sandbox mode */
-- MariaDB dump 10.19
-- Host: localhost    Database: d
/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE, TIME_ZONE='+00:00' */;
SET @OLD_SQL_MODE=@@session.sql_mode, SQL_MODE='NO_BACKSLASH_ESCAPES', autocommit=0;
DROP TABLE IF EXISTS `t`;
CREATE TABLE `t` (`id` int, `a` char(9) DEFAULT 'x', b bit DEFAULT b'1', h int /*!80023 INVISIBLE */, KEY (a));
LOCK TABLES `t` WRITE;
INSERT INTO `t` VALUES (1,'a''b',_binary 0x1F),(2,NULL,DEFAULT),(NOW(),-1.5e3,x'00');
UNLOCK TABLES; COMMIT;
SET TIME_ZONE=@OLD_TIME_ZONE, SQL_MODE=IFNULL(@OLD_SQL_MODE, '');
-- Dump completed
