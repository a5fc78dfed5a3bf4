// A like button, a page of posts and a list of followers, with the `redis` package.
//
//   npm ci && node likes.js redis://127.0.0.1:6379
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'redis';

const STREAM = 'likesync:events';
const DEADLINE_MS = 1000;

// A long-running application would leave reconnection on, and listen for 'error'. Commands that
// were in flight fail with either setting, so no toggle is sent twice.
const redis = createClient({ url: process.argv[2], socket: { reconnectStrategy: false } });

// Calls any function, and retries while the answer is not cached. At the deadline, a reply for
// several ids has null for those still missing.
// Pass ids as strings: a number is not exact above 2^53.
async function call(name, args, known = () => true) {
  const deadline = performance.now() + DEADLINE_MS;
  for (;;) {
    const last = performance.now() >= deadline;
    try {
      const reply = await redis.fCall(`likesync_${name}`, { keys: [STREAM], arguments: args });
      if (last || known(reply)) return reply;
    } catch (error) {
      if (last || !error.message.startsWith('COLD')) throw error;
    }
    await sleep(5);
  }
}

const hasNoNull = (rows) => !rows.flat().includes(null);

await redis.connect();
try {
  const user = '34';
  const [state] = await call('toggle', ['post', '65', user]);
  console.log(`${state ? 'liked' : 'unliked'} post 65`);

  const posts = ['65', '66'];
  const states = await call('likes', ['post', user, ...posts], hasNoNull);
  states.forEach(([mine, count], i) => console.log(`post ${posts[i]}: likes=${count} mine=${mine}`));

  await call('follow', ['user', '9', user]);
  const [, followers] = await call('followers', ['user', user, '9', '0', '10']);
  for (const [follower] of followers) console.log(`user ${follower} follows user 9`);
} finally {
  redis.destroy();
}
