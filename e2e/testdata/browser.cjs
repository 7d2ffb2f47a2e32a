// A visitor's first five minutes, in a real browser. Arguments: the browser and the demo's link.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const [executablePath, link] = process.argv.slice(2);
const root = new URL("/console/", link).href;
const name = "<script>alert(1)</script>";
const complaints = [];

function watch(page) {
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && complaints.push(`${page.url()}: ${message.text()}`));
  page.on("pageerror", (error) => complaints.push(`${page.url()}: ${error}`));
  page.on("dialog", (dialog) => complaints.push(`a script ran: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => new URL(request.url()).origin !== new URL(root).origin && complaints.push(`it loaded ${request.url()}`));
}

// Reports false if the match ran out before it could be ended.
async function playAndEnd(game, watcher) {
  await watcher.goto(`${root}sessions?show=all`);
  await watcher.evaluate(() => (window.neverReloaded = true));
  await game.fill("#name", name);
  await game.click("#play");
  const session = await game.locator("#status[data-session]").getAttribute("data-session");
  await game.keyboard.press("ArrowUp");

  const row = watcher.locator(`tr[data-key="${session}"]`);
  await row.waitFor();
  const detail = await watcher.context().newPage();
  await detail.goto(new URL(await row.locator("a.id").getAttribute("href"), root).href);
  await detail.locator(".history bdi").getByText(name, { exact: true }).first().waitFor();

  // By keyboard alone. The dialog begins on Cancel, so that a second Enter destroys nothing.
  const over = game.locator('#status[data-state="over"]');
  const ask = row.getByRole("link", { name: "End" });
  await Promise.race([ask.press("Enter").catch(() => {}), over.waitFor()]);
  if (!(await over.isVisible())) {
    await watcher.locator("#dialog[open] [data-cancel]:focus").waitFor();
    await watcher.keyboard.press("Tab");
    await watcher.keyboard.press("Enter");
  }
  await over.waitFor();
  await row.locator(".state", { hasText: "ended" }).waitFor();
  await detail.locator(".history").getByText(/^The session ended/).waitFor();
  assert.equal(await watcher.evaluate(() => window.neverReloaded), true);

  await detail.locator(".facts a.id").click();
  await detail.locator(".log div", { hasText: name }).first().waitFor();
  assert.equal(await detail.locator("main script").count(), 0);
  await detail.close();
  return /operator/.test(await over.textContent());
}

async function wakeWorld(page) {
  await page.goto(`${root}worlds`);
  await page.locator("tbody a").first().click();
  const wakes = page.locator(".timeline rect.awake");
  await page.getByRole("button", { name: "Wake" }).waitFor();
  const before = await wakes.count();
  await page.getByRole("button", { name: "Wake" }).click();
  await page.locator("#toasts").getByText("is awake").waitFor();
  await wakes.nth(before).waitFor({ state: "attached" });
}

async function lookAround(page) {
  await page.setViewportSize({ width: 360, height: 700 });
  await page.goto(root);
  for (const path of await page.locator("nav a").evaluateAll((links) => links.map((link) => link.href))) {
    await page.goto(path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, `${path} is wider than a phone`);
  }
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await ground();
  await page.getByRole("button", { name: "Dark" }).click();
  await page.reload();
  assert.notEqual(await ground(), light);
}

(async () => {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
  const context = await browser.newContext({ colorScheme: "light", reducedMotion: "reduce", viewport: { width: 900, height: 600 } });
  context.setDefaultTimeout(120_000);
  context.on("page", watch);
  try {
    const [game, watcher] = [await context.newPage(), await context.newPage()];
    await game.goto(new URL("/play/", root).href);
    await game.getByRole("heading", { name: "Sign in to Berth" }).waitFor();
    await game.goto(link);
    await game.getByRole("link", { name: "Play", exact: true }).click();
    for (let tries = 1; !(await playAndEnd(game, watcher)); tries++) assert.ok(tries < 3, "no match was ended by the console");
    await game.close();
    await wakeWorld(watcher);
    await lookAround(watcher);
    assert.deepEqual(complaints, []);
  } catch (error) {
    for (const [i, page] of context.pages().entries()) console.log(`Page ${i} is ${page.url()}:\n${await page.locator("body").innerText()}`);
    console.log(complaints, error);
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
})();
