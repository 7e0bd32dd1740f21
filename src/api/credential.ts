import { z } from 'zod';
import { objectName, origin, timestamp } from './fields.ts';

const secretRef = z.strictObject({
  name: objectName.describe('A Secret in this namespace, labelled egress-warden.dev/credential: "true".'),
  key: z.string().min(1).max(253).describe('The key in that Secret. A trailing newline is trimmed from its value.'),
});

const text = z.string().min(1).max(253);
const url = z.string().min(1).max(2048);

const kinds = {
  bearer: z
    .strictObject({ token: secretRef.describe('The token.') })
    .describe('Sent as "Authorization: Bearer TOKEN".'),
  basic: z
    .strictObject({
      username: text.optional().describe('The user name, if it is no secret.'),
      usernameFrom: secretRef.optional().describe('The user name, from a Secret.'),
      password: secretRef.describe('The password.'),
    })
    .describe('HTTP Basic authentication. Give username or usernameFrom.'),
  header: z
    .strictObject({
      name: text.describe("The header's name."),
      prefix: text.optional().describe('Text put before the value.'),
      value: secretRef.describe('The value.'),
    })
    .describe('Sent in a header of this name.'),
  query: z
    .strictObject({ name: text.describe("The parameter's name."), value: secretRef.describe('The value.') })
    .describe('Sent as a query parameter of this name.'),
  oauth2: z
    .strictObject({
      tokenUrl: url.describe('The only place that the client secret or assertion is sent.'),
      clientId: text.describe("The client's id."),
      clientSecret: secretRef.optional().describe("The client's secret."),
      privateKey: secretRef.optional().describe('A PEM key that signs the assertion.'),
      scopes: z.array(text).max(64).optional().describe('The scopes to ask for.'),
      resource: url.optional().describe('The audience to ask for (RFC 8707).'),
      audience: url.optional().describe('Sent as the "audience" parameter, for servers that do not read resource.'),
      grant: z
        .enum(['ClientCredentials', 'JWTBearer'])
        .optional()
        .describe('Default: ClientCredentials. JWTBearer (RFC 7523 section 2.1) needs privateKey.'),
      clientSecretIn: z
        .enum(['Header', 'Body'])
        .optional()
        .describe('Where clientSecret goes. Default: Header, as HTTP Basic.'),
      assertion: z
        .strictObject({
          keyId: text.optional().describe('The "kid" header.'),
          audience: url.optional().describe('The "aud" claim. Default: tokenUrl.'),
          subject: text.optional().describe('With JWTBearer, the "sub" claim. Default: clientId.'),
        })
        .optional()
        .describe('Details of the JWT that privateKey signs.'),
    })
    .describe('An OAuth 2.0 access token that the gateway fetches and refreshes. Give clientSecret or privateKey.'),
  github: z
    .strictObject({
      token: secretRef.optional().describe('A personal access token.'),
      app: z
        .strictObject({
          id: z.int().positive().describe("The App's id."),
          installationId: z.int().positive().describe('The installation to act as.'),
          privateKey: secretRef.describe("The App's PEM key."),
          apiUrl: url
            .optional()
            .describe(
              'The REST API that issues tokens. Default: https://api.github.com for github.com, else the first origin with /api/v3.',
            ),
          repositories: z.array(text).max(500).optional().describe('Narrows the token to these repositories.'),
          permissions: z
            .record(text, z.enum(['read', 'write', 'admin']))
            .optional()
            .describe('Narrows the token to these permissions.'),
        })
        .optional()
        .describe('A GitHub App, whose installation tokens the gateway fetches.'),
    })
    .describe('Basic for git and Bearer for the API. Give token or app.'),
  awsSigV4: z
    .strictObject({
      accessKeyId: secretRef.describe("The access key's id."),
      secretAccessKey: secretRef.describe('The secret key.'),
      sessionToken: secretRef.optional().describe('For temporary credentials.'),
      region: text.describe('The region to sign for, such as "eu-west-1".'),
      service: text.describe('The service to sign for, such as "s3".'),
    })
    .describe('AWS Signature Version 4.'),
  clientCertificate: z
    .strictObject({
      certificate: secretRef.describe('The certificate, then any intermediates.'),
      privateKey: secretRef.describe('Its key.'),
    })
    .describe('A TLS client certificate and its key, both PEM.'),
};

export const CREDENTIAL_KINDS = Object.keys(kinds) as CredentialKind[];

export const credentialSpec = z.strictObject({
  label: text.optional().describe('What people see on approval cards.'),
  account: text.optional().describe('Whose account or tenant this acts on.'),
  owner: text.optional().describe('Who rotates it.'),
  expiresAt: timestamp.optional().describe('The credential is refused from this time on.'),
  origins: z.array(origin).min(1).max(64).describe('The only places it may be sent, whatever a permission says.'),
  ...z.object(kinds).partial().shape,
});

export type CredentialKind = keyof typeof kinds;
export type CredentialSpec = z.infer<typeof credentialSpec>;
export type SecretRef = z.infer<typeof secretRef>;
