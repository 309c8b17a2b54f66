// Answers each line of standard input, a JSON string of WGSL, with a JSON string of Tint's errors.
// Answers start with "= ", since Dawn prints too. The argument is the folder that has node_modules.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { create } = await import(pathToFileURL(createRequire(`${process.argv[2]}/`).resolve("webgpu")));
const dawn = create(["backend=null"]);
const adapter = await dawn.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: Array.from(adapter.features) });

for await (const line of createInterface({ input: process.stdin })) {
  device.pushErrorScope("validation");
  device.createShaderModule({ code: JSON.parse(line) });
  const error = await device.popErrorScope();
  console.log(`\n= ${JSON.stringify(error ? error.message : "")}`);
}
process.exit(dawn ? 0 : 1); // Dawn must stay alive until here.
