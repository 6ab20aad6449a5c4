import { once } from "node:events";
import { createServer, request } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { onTestFinished } from "vitest";

/** A proxy for which every name is this machine. It notes the hosts that it is asked for. */
export async function startProxy() {
  const asked = new Set<string>();
  const portOf = (url: string) => {
    const { hostname, port } = new URL(url);
    asked.add(hostname);
    return Number(port);
  };
  const server = createServer((incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const onward = request({
      host: "127.0.0.1",
      port: portOf(url),
      path: url.replace(/^http:..[^/]+/, ""),
      method,
      headers,
    });
    onward.on("response", (answer) => {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(outgoing);
    });
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  }).on("connect", ({ url }, socket) => {
    const onward = connect(portOf(`http://${url}`), "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    onward.on("error", () => socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"));
    socket.on("error", () => onward.destroy());
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { asked, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}
