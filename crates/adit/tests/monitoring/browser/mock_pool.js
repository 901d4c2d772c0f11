// @ts-check
// A Stratum pool on loopback with selectable faults. It does not verify shares.

const { once } = require("node:events");
const { createServer } = require("node:net");
const { createInterface } = require("node:readline");

/** The pool's error messages contain this markup, and the password of the login. */
const MARKUP = "<img src=x onerror=alert(1)>";
const DIFFICULTY = 0.00005;
const JOB = ["1", "00".repeat(32), "01".repeat(42), "02".repeat(20), [], "20000000", "1d00ffff", "60000000", true];

class MockPool {
  /** @type {"none" | "refuse_login" | "reject_shares"} */
  fault = "none";
  /** The user and password of the latest login. @type {string[]} */
  login = [];
  port = 0;
  #rejectionCount = 0;
  /** @type {Set<import("node:net").Socket>} */
  #sockets = new Set();
  #server = createServer((socket) => this.#serveConnection(socket));

  get address() {
    return `127.0.0.1:${this.port}`;
  }

  /** Listens on the same port as before, if it has been started before. */
  async start() {
    await once(this.#server.listen(this.port, "127.0.0.1").unref(), "listening");
    this.port = /** @type {import("node:net").AddressInfo} */ (this.#server.address()).port;
    return this;
  }

  stop() {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  /** @param {import("node:net").Socket} socket */
  #serveConnection(socket) {
    this.#sockets.add(socket.unref().on("close", () => this.#sockets.delete(socket)));
    const lines = createInterface(socket).on("error", () => socket.destroy());
    lines.on("line", (line) => {
      for (const message of this.#handleRequest(JSON.parse(line))) socket.write(`${JSON.stringify(message)}\n`);
    });
  }

  /** @param {{id: number, method: string, params: string[]}} request */
  #handleRequest({ id, method, params }) {
    /** @type {(code: number, text: string) => object[]} */
    const createError = (code, text) => [{ id, result: null, error: [code, `${text} ${MARKUP} ${this.login[1]}`, null] }];
    if (method === "mining.subscribe") return [{ id, result: [[], "01020304", 4] }];
    if (method === "mining.submit" && this.fault === "reject_shares") {
      return createError(23, `Low difficulty (${++this.#rejectionCount}e-9)`);
    }
    if (method !== "mining.authorize") return [{ id, result: true }];
    this.login = params;
    if (this.fault === "refuse_login") return createError(24, "Unknown wallet");
    return [
      { id, result: true },
      { method: "mining.set_difficulty", params: [DIFFICULTY] },
      { method: "mining.notify", params: JOB },
    ];
  }
}

module.exports = { MARKUP, MockPool };
