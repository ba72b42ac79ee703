// A backend that asks for the client's certificate only when it has read a
// request, as IIS does. Go's own server cannot renegotiate.
import fs from "node:fs";
import https from "node:https";
import tls from "node:tls";

tls.CLIENT_RENEG_LIMIT = Infinity;

const [ca, cert, key] = process.argv.slice(2).map((file) => fs.readFileSync(file));
const server = https.createServer({ ca, cert, key, maxVersion: "TLSv1.2" }, (request, response) => {
  let size = 0;
  request.on("data", (chunk) => (size += chunk.length));
  request.on("end", () =>
    request.socket.renegotiate({ requestCert: true }, (error) => {
      if (error || !request.socket.getPeerCertificate().subject) {
        return request.socket.destroy();
      }
      response.end(`took ${size} bytes`);
    }),
  );
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.resume().on("end", () => process.exit());
