// @ts-check
// Tests the web page in Chromium, against real miners and mock pools.
// Usage: node main.js BINARY [--opencl] [--screenshots DIRECTORY]

const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { once } = require("node:events");
const { createServer } = require("node:http");
const { after, before, describe, it } = require("node:test");
const { parseArgs } = require("node:util");
const { chromium } = require("playwright-core");
const { CONTROL_FLAGS, Harness, PASSWORD, TOKEN, waitUntil } = require("./harness.js");
const { MARKUP, MockPool } = require("./mock_pool.js");

const { values: options, positionals: [binary] } = parseArgs({
  allowPositionals: true,
  options: { opencl: { type: "boolean" }, screenshots: { type: "string" } },
});

/** @type {(pool: MockPool) => string} */
const formatCpuFlags = (pool) => `-o ${pool.address} -a sha256d -d cpu -t 1`;

/** @type {(harness: Harness, url: string, user: string) => Promise<void>} */
async function addPool(harness, url, user) {
  await harness.page.getByLabel("URL").fill(url);
  await harness.page.getByLabel("User or wallet").fill(user);
  await harness.page.getByLabel("Password").fill(`${PASSWORD}+`);
  await harness.clickButton("Add");
}

/** @type {(harness: Harness) => Promise<void>} */
async function testControls(harness) {
  const { page } = harness;
  const [pool, newPool] = [await new MockPool().start(), await new MockPool().start()];
  await harness.startMiner(`${formatCpuFlags(pool)} ${CONTROL_FLAGS}`);
  await harness.openPage();
  await harness.logIn("guess");
  await page.getByText("That is not this rig's token.").waitFor();
  assert.equal(await page.locator("[data-command], #add-pool form").count(), 0);
  await harness.logIn();
  await page.getByRole("heading", { name: "<b>rig</b>" }).waitFor();
  await harness.waitForState("Earning");

  await harness.clickButton("Pause");
  await harness.waitForState("Not earning: paused");
  assert.equal(await page.getByText("mining", { exact: true }).count(), 0);
  assert.match(await page.title(), /^Not earning: paused/);
  await page.keyboard.press("Enter");
  await harness.waitForRow(pool.address, "mining");

  await harness.clickButton("Disable cpu");
  await harness.waitForState("Not earning: devices disabled");
  await harness.clickButton("Enable cpu");
  await harness.waitForRow("cpu", "mining");

  await harness.clickButton(`Disable ${pool.address}`);
  await page.getByText("Not done: that is the last enabled pool.").waitFor();
  await page.getByText("Add a pool").click();
  await addPool(harness, "no port", "other");
  await page.getByText("Not done: the URL must be").waitFor();
  await addPool(harness, newPool.address, "other");
  await harness.waitForRow(newPool.address, "standby");
  assert.equal(await page.getByLabel("Password").inputValue(), "");
  await harness.clickButton(`Switch ${newPool.address}`);
  await harness.waitForRow(newPool.address, "mining");
  assert.deepEqual(newPool.login, ["other", `${PASSWORD}+`]);
  await harness.checkLayout("controls");

  await harness.clickButton(`Disable ${newPool.address}`);
  await harness.waitForRow(pool.address, "mining");
  await harness.clickButton(`Enable ${newPool.address}`);
  await page.getByLabel(`Disable ${newPool.address}`).waitFor();
  await harness.clickButton(`Disable ${pool.address}`);
  await harness.clickButton(`Remove ${pool.address}`);
  await page.locator("#pools").getByText(pool.address).waitFor({ state: "detached" });
  await harness.waitForRow(newPool.address, "mining");
}

/** @type {(harness: Harness) => Promise<void>} */
async function testPoolFaults(harness) {
  const { page } = harness;
  const pool = await new MockPool().start();
  pool.fault = "reject_shares";
  await harness.startMiner(formatCpuFlags(pool));
  await harness.openPage();
  const state = await harness.waitForState("Not earning: all shares rejected");
  await state.getByText("--coinbase-hash sha256").waitFor();
  await state.getByText(`${MARKUP} ***`).waitFor();
  assert.equal(await page.locator(".good, main img, [data-command], #add-pool form").count(), 0);
  await harness.checkLayout("rejected");
  assert.ok((await state.boundingBox()).y < 150, "the state is not at the top");
  const problems = page.locator('[data-key="Recent problems"] tr', { hasText: "share rejected" });
  assert.equal(await problems.count(), 1);
  assert.ok(Number(await problems.locator('[data-key="Count"]').innerText()) >= 6);

  // The selection covers the last cell, whose text changes with each rejection.
  const cell = problems.locator('[data-key="What"]');
  await cell.evaluate(({ firstChild }) => getSelection().setBaseAndExtent(firstChild, 0, firstChild, firstChild.textContent.length));
  const selectedText = await cell.innerText();
  await waitUntil("another rejection", async () => (await cell.innerText()) !== selectedText);
  assert.ok(await cell.evaluate((element) => String(getSelection()) === element.textContent));

  pool.fault = "none";
  await harness.waitForState("Earning");
  pool.stop();
  await harness.waitForState("Not earning: pool down");
  await harness.waitForRow(pool.address, "down");
  assert.match(await page.title(), /^Not earning: pool down/);
  pool.fault = "refuse_login";
  await pool.start();
  await harness.waitForState("Not earning: login refused");
  await state.getByText(`Unknown wallet ${MARKUP} ***`).waitFor();
}

/** @type {(harness: Harness) => Promise<void>} */
async function testStaleStatistics(harness) {
  const { page } = harness;
  const flags = formatCpuFlags(await new MockPool().start());
  const waitForTitle = (/** @type {RegExp} */ pattern) => waitUntil(`the title ${pattern}`, async () => pattern.test(await page.title()));
  await harness.startMiner(flags);
  await harness.openPage();
  await waitForTitle(/^[\d.]+ \w?H\/s · <b>rig<\/b> · Adit$/);

  // A hidden tab keeps its title current.
  await page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true, configurable: true });
    const setTimer = setTimeout;
    Object.assign(window, { setTimeout: (handler) => setTimer(handler, 250) });
  });
  await harness.stopMiner();
  await waitForTitle(/^No answer · <b>rig<\/b> · Adit$/);
  await page.getByText(/The rig does not answer.*statistics below are from/).waitFor();
  assert.equal(await page.locator("#states *, main:not(.stale)").count(), 0);

  await harness.startMiner(`${flags} ${CONTROL_FLAGS}`);
  await waitForTitle(/^Token needed · Adit$/);
  assert.doesNotMatch(await page.locator("body").innerText(), /H\/s|mining/);
  await harness.logIn();
  await harness.waitForState("Earning");

  // The server answers, but the engine publishes no further snapshot. That one has a GPU's wide row.
  const json = await (await page.waitForResponse("**/page.json")).json();
  json.devices.columns = "Device,State,Rate,Temp,Power,Efficiency,Wrong,Shares,Restarts,Fan,Name".split(",");
  json.devices.rows[0].cells = "gpu0,mining,123 MH/s,68 °C,700 W,176 kH/J,0,123456,0,55%,NVIDIA H100 80GB HBM3".split(",");
  await page.route("**/page.json", (route) => route.fulfill({ json }));
  await page.evaluate(() => {
    const getTime = Date.now;
    let offset = 0;
    Date.now = () => getTime() + (offset += 2000);
  });
  await waitForTitle(/^Not updating/);
  assert.equal(await page.locator("button[data-command]:enabled").count(), 0);
  await page.getByText("176 kH/J").waitFor();
  await harness.checkLayout("stale");
}

/** @type {(harness: Harness) => Promise<void>} */
async function testHistoryAndForeignOrigin(harness) {
  const { page } = harness;
  await harness.startMiner(`${formatCpuFlags(await new MockPool().start())} ${CONTROL_FLAGS}`);
  await harness.openPage();
  await harness.logIn();
  const line = page.locator(".chart .measured");
  await waitUntil("a line", async () => (await line.getAttribute("d")).includes("L"));
  await page.locator(".totals").getByText(/[\d.]+ \w?H\/s ±\d+%/).waitFor();
  const historyResponse = page.waitForResponse("**/history.json");
  await harness.clickButton("24 hours");
  const [chart] = (await (await historyResponse).json()).groups;
  assert.ok(chart.algorithm === "sha256d" && chart.samples[0].rates[0] > 0, JSON.stringify(chart));

  // A full day, with two hours of another algorithm. Then a response for another algorithm.
  const minutes = Array.from({ length: 1440 }, (_, minute) => minute).filter((minute) => minute < 600 || minute >= 720);
  const samples = minutes.map((minute) => ({ ...chart.samples[0], time: 60 * minute }));
  const countSegments = (/** @type {string} */ letter) =>
    line.evaluateAll((paths, separator) => paths[0]?.getAttribute("d").split(separator).length - 1 || 0, letter);
  for (const [algorithm, moveCount, lineCount] of [["sha256d", 2, 1318], ["x11", 0, 0]]) {
    await page.route("**/history.json", (route) => route.fulfill({ json: { groups: [{ ...chart, algorithm, samples }] } }));
    await harness.clickButton("5 minutes");
    // These polls discard the charts that the page has cached.
    for (let poll = 0; poll < 2; poll++) await page.waitForResponse("**/page.json");
    await Promise.all([page.waitForResponse("**/history.json"), harness.clickButton("24 hours")]);
    await page.waitForResponse("**/page.json");
    await waitUntil(`${lineCount} segments`, async () => (await countSegments("L")) === lineCount);
    assert.equal(await countSegments("M"), moveCount);
  }

  const site = createServer((_, response) => response.end("foreign"));
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  const foreignPage = await page.context().newPage();
  await foreignPage.goto(`http://127.0.0.1:${/** @type {{port: number}} */ (site.address()).port}/`);
  const outcomes = await foreignPage.evaluate(async ([url, token]) => {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const pause = { method: "POST", body: '{"command": "pause"}', headers };
    await fetch(`${url}command`, { ...pause, mode: "no-cors" }).catch(() => {});
    const requests = [fetch(`${url}2/summary`), fetch(`${url}page.json`, { headers }), fetch(`${url}command`, pause)];
    return (await Promise.allSettled(requests)).map((request) => request.status);
  }, [harness.url, Buffer.from(TOKEN).toString("latin1")]);
  assert.deepEqual(outcomes, ["rejected", "rejected", "rejected"]);
  assert.doesNotMatch(harness.log, /paused/);
}

/** @type {(harness: Harness) => Promise<void>} */
async function testTwoGroups(harness) {
  const { page } = harness;
  const [cpuPool, gpuPool, newPool] = await Promise.all([0, 1, 2].map(() => new MockPool().start()));
  gpuPool.fault = "refuse_login";
  await harness.startMiner(`${formatCpuFlags(cpuPool)} -o ${gpuPool.address} -a keccak -d 0 ${CONTROL_FLAGS}`);
  await harness.openPage();
  await harness.logIn();
  await harness.waitForState("Earning", 0);
  await harness.waitForState("Not earning: login refused", 1);
  await harness.checkLayout("groups");

  await page.locator("article").nth(1).getByRole("button", { name: "Disable" }).click();
  await harness.waitForState("Not earning: devices disabled", 1);
  await page.getByText("Add a pool").click();
  await page.getByLabel("Group").selectOption("1");
  await addPool(harness, newPool.address, "other");
  await harness.waitForRow(newPool.address, "keccak");
  await harness.waitForState("Earning", 0);
}

describe("the web page", { concurrency: 2 }, () => {
  /** @type {import("playwright-core").Browser} */
  let browser;
  before(async () => {
    browser = await chromium.launch({ executablePath: execSync("command -v chromium").toString().trim() });
  });
  after(() => browser.close());

  const tests = [testControls, testPoolFaults, testStaleStatistics, testHistoryAndForeignOrigin];
  for (const runTest of options.opencl ? [...tests, testTwoGroups] : tests) {
    it(runTest.name, async (test) => {
      const context = await browser.newContext();
      const harness = new Harness(await context.newPage(), { binary, screenshots: options.screenshots });
      try {
        await runTest(harness);
        harness.assertNoViolations();
      } catch (error) {
        test.diagnostic(`${await harness.page.locator("body").innerText()}\n${harness.log.slice(-2000)}`);
        throw error;
      } finally {
        await harness.stopMiner();
        await context.close();
      }
    });
  }
});
