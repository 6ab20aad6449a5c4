import { expect, it } from "vitest";
import { diagnoseNetwork } from "../../src/cli/doctor/network.ts";
import { networkError, statusError } from "../../src/kube/errors.ts";

const peer = { role: "it", url: "https://certificates.example.com", trust: ["trust"], reach: ["reach"] };
const failed = (cause: string) => networkError(`reach ${peer.url}`, cause);

it.each([
  [failed("TLS handshake failed: invalid peer certificate: UnknownIssuer"), /does not trust/, "trust"],
  [statusError("list pods", 526, undefined), /does not trust/, "trust"],
  [failed("TLS handshake failed: corrupt message"), /handshake with it fails/, expect.stringContaining("HTTPS")],
  [failed("Network connection lost"), /cannot reach it at \S+$/, "reach"],
  [networkError("list certificates.cert-manager.io", "Network connection lost"), /cannot reach it at \S+$/, "reach"],
  [failed("internal error; reference = 1"), /no cause: its TLS certificate may not be trusted, or/, "trust"],
])("puts %s in plain words", (error, summary, remedy) => {
  const diagnosis = diagnoseNetwork(error, peer);
  expect(diagnosis.summary).toMatch(summary);
  expect(diagnosis.remedy).toContainEqual(remedy);
});
