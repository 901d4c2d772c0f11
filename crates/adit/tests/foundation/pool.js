// @ts-check
// Runs foundation-stratum in front of two litecoind regtest nodes, all on loopback.
//
// Usage: node pool.js EMPTY_FOLDER. Each line on standard input gets one line in answer:
//   open ALGORITHM DIFFICULTY   the port of a new pool
//   count                       how many shares the newest pool has accepted, and rejected
// The end of the input stops everything.
'use strict';

const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const readline = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');
const foundation = require('foundation-stratum');

const HOST = '127.0.0.1';
/** The regtest address of the key hash zero. */
const ADDRESS = 'mfWxJ45yp2SFn7UciZyNpvDKrzbhyfKrY8';
/** Half of all hashes meet regtest's own target, and the pool would take each as a block. */
const UNREACHABLE_TARGET = 'f'.repeat(40);
const LOGIN = { username: 'test', password: 'test' };

/** @typedef {{ port: number, accepted: number, rejected: number }} Pool */

// The pool has no setting for its address, and would listen on all of them.
const { listen } = net.Server.prototype;
net.Server.prototype.listen = /** @type {any} */ (
  /** @this {net.Server} @param {number} port @param {() => void} [ready] */
  function (port, ready) {
    return listen.call(this, { port, host: HOST }, ready);
  }
);

/** @param {number} count @returns {Promise<number[]>} */
async function freePorts(count) {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => /** @type {net.AddressInfo} */ (server.address()).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** @param {string} folder @param {string[]} flags */
function startNode(folder, flags) {
  fs.mkdirSync(folder);
  const offline = ['-regtest', '-dnsseed=0', '-dns=0', '-discover=0', '-listenonion=0'];
  const node = spawn('litecoind', [...offline, '-disablewallet', `-datadir=${folder}`, ...flags], {
    env: { ...process.env, HOME: folder },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  node.on('exit', () => process.exit(1));
  process.on('exit', () => node.kill('SIGKILL'));
}

/**
 * Repeats a call until the node answers it without an error.
 * @param {number} port @param {string} method @param {unknown[]} params
 */
async function insist(port, method, params) {
  const headers = { authorization: `Basic ${btoa(`${LOGIN.username}:${LOGIN.password}`)}` };
  const request = { method: 'POST', headers, body: JSON.stringify({ method, params }) };
  for (let attempt = 0; attempt < 600; attempt++) {
    const response = await fetch(`http://${HOST}:${port}`, request).catch(() => undefined);
    if (response?.ok) return;
    await sleep(100);
  }
  throw new Error(`litecoind keeps failing ${method}`);
}

/**
 * A node gives no template until it has a peer and a fresh block.
 * @param {string} folder @returns {Promise<number>} its RPC port
 */
async function startChain(folder) {
  const [peerPort, rpcPort] = await freePorts(2);
  const peer = `${HOST}:${peerPort}`;
  startNode(path.join(folder, 'peer'), ['-connect=0', '-listen=1', `-bind=${peer}`, '-server=0']);
  startNode(path.join(folder, 'node'), [
    '-listen=0', `-connect=${peer}`, `-rpcport=${rpcPort}`, `-rpcbind=${HOST}`,
    `-rpcallowip=${HOST}`, `-rpcuser=${LOGIN.username}`, `-rpcpassword=${LOGIN.password}`,
  ]);
  await insist(rpcPort, 'generatetoaddress', [1, ADDRESS]);
  await insist(rpcPort, 'getblocktemplate', [{ rules: ['segwit', 'mweb'] }]);
  return rpcPort;
}

/**
 * @param {number} rpcPort @param {string} algorithm @param {number} difficulty
 * @returns {Promise<Pool>}
 */
async function openPool(rpcPort, algorithm, difficulty) {
  const [port] = await freePorts(1);
  const fixed = { initial: difficulty, minimum: difficulty, maximum: difficulty };
  const algorithms = { mining: algorithm, block: 'sha256d', coinbase: 'sha256d' };
  const config = {
    banning: { time: 600, invalidPercent: 0.5, checkThreshold: 500, purgeInterval: 300 },
    ports: [
      { port, enabled: true, difficulty: { ...fixed, targetTime: 1, retargetTime: 3600, variance: 1 } },
    ],
    settings: { blockRefreshInterval: 1000, connectionTimeout: 600, jobRebroadcastTimeout: 30 },
    primary: {
      address: ADDRESS,
      recipients: [],
      daemons: [{ host: HOST, port: rpcPort, ...LOGIN }],
      coin: { version: 1, segwit: true, mweb: true, rewards: {}, mainnet: {}, algorithms },
    },
  };
  /** @param {any[]} args the last is the callback */
  const admitAll = (...args) => args.at(-1)({ error: null, authorized: true });
  const server = foundation.create(config, {}, admitAll, () => {});
  server.on('log', (/** @type {string} */ level, /** @type {string} */ text) => {
    if (level === 'error') console.error(text);
  });

  const { setupJobManager } = server;
  server.setupJobManager = () => {
    setupJobManager();
    for (const method of ['processTemplate', 'updateCurrentJob']) {
      const original = server.manager[method];
      server.manager[method] = (/** @type {object} */ template, /** @type {boolean} */ force) =>
        original({ ...template, target: UNREACHABLE_TARGET }, force);
    }
  };

  const pool = { port, accepted: 0, rejected: 0 };
  server.on('share', (/** @type {{ error?: string }} */ share) => {
    pool[share.error ? 'rejected' : 'accepted']++;
  });
  server.setupPool();
  await once(server, 'started', { signal: AbortSignal.timeout(60_000) });
  return pool;
}

async function main() {
  const rpcPort = await startChain(process.argv[2]);
  /** @type {Pool | undefined} */
  let pool;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, algorithm, difficulty] = line.split(' ');
    if (command === 'open') {
      pool = await openPool(rpcPort, algorithm, Number(difficulty));
      console.log(`${pool.port}`);
    } else {
      console.log(`${pool?.accepted} ${pool?.rejected}`);
    }
  }
  process.exit();
}

main();
