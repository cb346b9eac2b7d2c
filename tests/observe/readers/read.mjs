// `read.mjs trace|snapshot FILE RESULT` has a real reader load FILE, and writes what it made of it
// to RESULT as JSON.
import fs from "node:fs";

function tally(names) {
  const counts = {};
  for (const name of names) {
    counts[name] = (counts[name] ?? 0) + 1;
  }
  return counts;
}

async function trace(file) {
  const { polyfillDOMRect } = await import("@paulirish/trace_engine/analyze-trace.mjs");
  const { TraceModel, Handlers } = await import("@paulirish/trace_engine");
  polyfillDOMRect();
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(JSON.parse(fs.readFileSync(file, "utf8")).traceEvents);
  const threads = Handlers.Threads.threadsInTrace(model.parsedTrace().data);
  const nodes = threads.flatMap((thread) => thread.entries.map((e) => thread.entryToNode.get(e)));
  return {
    threads: threads.map((thread) => thread.name),
    spans: tally(nodes.map((node) => `${node.parent?.entry.name ?? ""}/${node.entry.name}`)),
  };
}

async function snapshot(file) {
  const { utils } = (await import("@memlab/core")).default;
  const heap = await utils.getSnapshotFromFile(file, { buildNodeIdIndex: true });
  const objects = [];
  heap.nodes.forEach((node) => {
    objects.push(node);
  });
  const referrers = (node) => node.referrers.map((e) => `${e.fromNode.name}.${e.name_or_index}`);
  return {
    counts: tally(objects.map((node) => node.name)),
    bytes: objects.reduce((sum, node) => sum + node.self_size, 0),
    referrers: tally(objects.flatMap(referrers)),
  };
}

const [kind, file, result] = process.argv.slice(2);
fs.writeFileSync(result, JSON.stringify(await { trace, snapshot }[kind](file)));
