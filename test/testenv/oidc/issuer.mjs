// An OpenID provider for tests that grants JWTs for client credentials.
// Usage: node issuer.mjs TOOLS_DIR PORT, in a folder that holds clients.json.
import { generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [toolsDir, port] = process.argv.slice(2);
const library = createRequire(join(toolsDir, 'package.json')).resolve('oidc-provider');
const { default: Provider } = await import(pathToFileURL(library));

if (!existsSync('key.json')) {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync('key.json', JSON.stringify(privateKey.export({ format: 'jwk' })));
}
const read = (file) => JSON.parse(readFileSync(file, 'utf8'));
const claimsByClient = read('clients.json');

const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [read('key.json')] },
  clients: Object.keys(claimsByClient).map((id) => ({
    client_id: id,
    client_secret: 'secret',
    grant_types: ['client_credentials'],
    redirect_uris: [],
    response_types: [],
  })),
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    // Without a resource server, access tokens are opaque.
    resourceIndicators: {
      enabled: true,
      defaultResource: () => 'urn:waybill',
      getResourceServerInfo: () => ({ scope: '', accessTokenFormat: 'jwt' }),
    },
  },
  formats: {
    customizers: {
      jwt(ctx, token, jwt) {
        delete jwt.payload.aud;
        Object.assign(jwt.payload, claimsByClient[token.clientId]);
      },
    },
  },
  ttl: { ClientCredentials: 3600 },
});
provider.listen(Number(port), '127.0.0.1');
