import { after } from 'node:test';
import { installChart, startController } from '../install.ts';

export const { api, objects } = await installChart({
  image: { repository: 'registry.example.test/egress-warden', pullSecrets: ['registry'] },
  tenantNetworks: ['127.0.0.0/8'],
  denyOrigins: ['https://*.denied.test'],
  observe: { direct: ['10.96.0.0/12', 'fd00::/108'] },
});
export const controller = await startController(api, objects);
after(() => controller.stop().then(() => api.stop()));
await controller.serveWebhooks();
