import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Agent } from "@earendil-works/pi-agent-core";
import { createModels, fauxAssistantMessage, fauxProvider } from "@earendil-works/pi-ai";
import { folder, serve } from "./support.ts";

const server = await serve();
const page = readFileSync(new URL("../../docs/javascript.md", import.meta.url), "utf8");

test("the manual's examples run, and store what they say", async () => {
  const [faux, models] = [fauxProvider(), createModels()];
  models.setProvider(faux.provider);
  faux.setResponses([fauxAssistantMessage("Noted.")]);
  const agent = new Agent({
    streamFn: (model, context, options) => models.streamSimple(model, context, options),
    initialState: { model: faux.getModel() },
  });
  Object.assign(globalThis, { agent });

  for (const { 1: code, index } of page.matchAll(/^```js\n([^]*?)^```/gm)) {
    const file = join(folder, `example-${index}.mjs`);
    const local = code!
      .replace('"engrain"', JSON.stringify(import.meta.resolve("../src/index.ts")))
      .replace('"engrain/pi"', JSON.stringify(import.meta.resolve("../src/pi.ts")))
      .replaceAll("new Engrain({", `new Engrain({ url: ${JSON.stringify(server.url)},`);
    assert.ok(local.includes(server.url), "An example must use the test's own server.");
    writeFileSync(file, local);
    await import(pathToFileURL(file).href);
  }
  const stored = await server.scoped("ana").list({ level: "message" });
  assert.deepEqual(
    stored.map(({ text }) => text),
    ["I live in Lisbon.", "My sister lives in Coimbra.", "Noted."],
  );
});
