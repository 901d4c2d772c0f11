// @ts-check
// One test's miners and browser page, and the assertions that several tests share.

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { setTimeout: sleep } = require("node:timers/promises");

const TOKEN = "sésame";
const PASSWORD = "hunter2";
const CONTROL_FLAGS = `--http-access-token ${TOKEN} --http-no-restricted`;
/** Only a hung test reaches this timeout. */
const WAIT_TIMEOUT_MS = 120_000;
/** The page's poll interval, and the one that replaces it in tests. */
const [POLL_INTERVAL_MS, TEST_POLL_INTERVAL_MS] = [2000, 250];
const VIEWPORTS = { desktop: [1280, 900], landscape: [844, 390], portrait: [360, 780] };

/** @type {(description: string, predicate: () => unknown) => Promise<void>} */
async function waitUntil(description, predicate) {
  const deadline = Date.now() + WAIT_TIMEOUT_MS;
  while (!(await predicate())) {
    assert.ok(Date.now() < deadline, `timed out waiting for ${description}`);
    await sleep(50);
  }
}

/** Runs in the page. Returns the numbers that are split over two lines. @type {() => string[]} */
function findSplitNumbers() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const splitNumbers = [];
  while (walker.nextNode()) {
    const range = new Range();
    range.selectNodeContents(walker.currentNode);
    const text = walker.currentNode.textContent;
    if (/^\d[\d.]*(?:[ a-zA-Z%]|$)/.test(text) && range.getClientRects().length > 1) splitNumbers.push(text);
  }
  return splitNumbers;
}

class Harness {
  port = 0;
  log = "";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  miner;
  /** Script errors, dialogs, foreign requests and exposed secrets. @type {string[]} */
  #violations = [];

  /** @param {import("playwright-core").Page} page @param {{binary: string, screenshots?: string}} options */
  constructor(page, options) {
    this.page = page;
    this.options = options;
    page.setDefaultTimeout(WAIT_TIMEOUT_MS);
  }

  get url() {
    return `http://127.0.0.1:${this.port}/`;
  }

  /** Uses the port of the previous miner, if there was one. @param {string} flags */
  async startMiner(flags) {
    const commonFlags = `-u wallet -p ${PASSWORD} --api-worker-id <b>rig</b> --http-port ${this.port}`;
    // The time limit ends a miner whose test was killed.
    this.miner = spawn(this.options.binary, `${commonFlags} ${flags} --time-limit 900`.split(" "));
    const logOffset = this.log.length;
    this.miner.stderr.on("data", (data) => (this.log += data));
    const findPort = () => this.log.slice(logOffset).match(/on http:\/\/127\.0\.0\.1:(\d+)\n/)?.[1];
    await waitUntil("the HTTP port", () => findPort() ?? assert.equal(this.miner.exitCode, null, this.log));
    this.port = Number(findPort());
  }

  async stopMiner() {
    if (this.miner?.kill("SIGKILL")) await once(this.miner, "exit");
  }

  async openPage() {
    const { page } = this;
    page.on("pageerror", (error) => this.#violations.push(error.message));
    page.on("dialog", (dialog) => this.#violations.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => {
      if (!request.url().startsWith(this.url) || request.url().includes("?")) this.#violations.push(request.url());
    });
    page.on("response", async (response) => this.#checkSecrets(await response.text().catch(() => "")));
    await page.addInitScript(([interval, testInterval]) => {
      const setTimer = setTimeout;
      Object.assign(window, { setTimeout: (handler, delay) => setTimer(handler, delay === interval ? testInterval : delay) });
    }, [POLL_INTERVAL_MS, TEST_POLL_INTERVAL_MS]);
    await page.goto(this.url);
  }

  async logIn(token = TOKEN) {
    await this.page.getByLabel("Access token").fill(token);
    await this.clickButton("Show the rig");
  }

  /** @param {string} name */
  async clickButton(name) {
    await this.page.getByRole("button", { name, exact: true }).first().click();
  }

  /** Waits for a group's earning state, and returns its element. @param {string} headline */
  async waitForState(headline, groupIndex = 0) {
    const state = this.page.locator("#states .state").nth(groupIndex);
    await state.getByText(headline, { exact: true }).waitFor();
    return state;
  }

  /** Waits until the row of a pool or device has `state`. @param {string} name @param {string} state */
  async waitForRow(name, state) {
    const rows = this.page.locator("#pools tr, #groups tr").filter({ has: this.page.getByText(name, { exact: true }) });
    await rows.getByText(state, { exact: true }).waitFor();
  }

  /** Checks each viewport, and saves screenshots if requested. @param {string} name */
  async checkLayout(name) {
    const { page, options } = this;
    for (const [viewport, [width, height]] of Object.entries(VIEWPORTS)) {
      await page.setViewportSize({ width, height });
      if (options.screenshots) await page.screenshot({ path: `${options.screenshots}/${name}-${viewport}.png`, fullPage: true });
      const overflowCount = await page
        .locator("html, section")
        .evaluateAll((elements) => elements.filter((element) => element.scrollWidth > element.clientWidth).length);
      assert.deepEqual([overflowCount, await page.evaluate(findSplitNumbers)], [0, []], `${name}, ${viewport}`);
    }
  }

  assertNoViolations() {
    this.#checkSecrets(this.log);
    assert.deepEqual(this.#violations, []);
  }

  /** @param {string} text */
  #checkSecrets(text) {
    if (text.includes(TOKEN) || text.includes(PASSWORD)) this.#violations.push(`a secret is in: ${text}`);
  }
}

module.exports = { CONTROL_FLAGS, Harness, PASSWORD, TOKEN, waitUntil };
