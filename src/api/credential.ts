import { z } from 'zod';
import { objectName, origin, timestamp } from './fields.ts';

const secretRef = z.strictObject({
  name: objectName.describe('A Secret in this namespace, labelled egress-warden.dev/credential: "true".'),
  key: z.string().min(1).max(253).describe('The key in that Secret. A trailing newline is trimmed from its value.'),
});

const text = z.string().min(1).max(253);
const url = z.string().min(1).max(2048);

const kinds = {
  bearer: z.strictObject({ token: secretRef }).describe('Sent as "Authorization: Bearer TOKEN".'),
  basic: z
    .strictObject({ username: text.optional(), usernameFrom: secretRef.optional(), password: secretRef })
    .describe('HTTP Basic authentication. Give username or usernameFrom.'),
  header: z
    .strictObject({ name: text, prefix: text.optional().describe('Text put before the value.'), value: secretRef })
    .describe('Sent in a header of this name.'),
  query: z.strictObject({ name: text, value: secretRef }).describe('Sent as a query parameter of this name.'),
  oauth2: z
    .strictObject({
      tokenUrl: url.describe('The only place that the client secret or assertion is sent.'),
      clientId: text,
      clientSecret: secretRef.optional(),
      privateKey: secretRef.optional().describe('A PEM key that signs the assertion.'),
      scopes: z.array(text).max(64).optional(),
      resource: url.optional().describe('The audience to ask for (RFC 8707).'),
    })
    .describe('An OAuth 2.0 access token that the gateway fetches and refreshes. Give clientSecret or privateKey.'),
  github: z
    .strictObject({
      token: secretRef.optional(),
      app: z
        .strictObject({
          id: z.int().positive(),
          installationId: z.int().positive(),
          privateKey: secretRef,
          repositories: z.array(text).max(500).optional(),
          permissions: z.record(text, z.enum(['read', 'write', 'admin'])).optional(),
        })
        .optional(),
    })
    .describe('Basic for git and Bearer for the API. Give token or app.'),
  awsSigV4: z
    .strictObject({
      accessKeyId: secretRef,
      secretAccessKey: secretRef,
      sessionToken: secretRef.optional(),
      region: text,
      service: text,
    })
    .describe('AWS Signature Version 4.'),
  clientCertificate: z
    .strictObject({ certificate: secretRef, privateKey: secretRef })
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
