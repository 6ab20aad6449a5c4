import generated from "@opentelemetry/otlp-transformer/build/src/generated/root.js";
import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { expect } from "vitest";

// The package's types do not name what its generated module exports.
const { ExportLogsServiceRequest } = (generated as ReturnType<typeof JSON.parse>).opentelemetry.proto.collector.logs.v1;
const NAMES = Object.entries(conventions).flatMap(([name, value]) => (name.startsWith("ATTR_") ? value : []));

/**
 * The records of a request, each with its own and its resource's attributes by key. The body must come back the same
 * from OTLP's binary encoding, which it does not if a field is unknown or has the wrong type.
 */
export function recordsOf({ body }: { body: string }) {
  const json = JSON.parse(body);
  const bytes = ExportLogsServiceRequest.encode(ExportLogsServiceRequest.fromObject(json)).finish();
  expect(ExportLogsServiceRequest.toObject(ExportLogsServiceRequest.decode(bytes), { longs: String })).toEqual(json);
  const [{ resource, scopeLogs }] = json.resourceLogs;
  return scopeLogs[0].logRecords.map(({ attributes, body, ...record }) => {
    const pairs = [...resource.attributes, ...attributes].map(({ key, value }) => [key, value.stringValue]);
    expect(pairs.filter(([key]) => !key.startsWith("watchpost.") && !NAMES.includes(key))).toEqual([]);
    return { ...record, text: body.stringValue, ...Object.fromEntries(pairs) };
  });
}
