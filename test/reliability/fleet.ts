// Gateways that follow a real API server, and pods that call them from addresses of their own on loopback.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import tls from 'node:tls';
import { startSealed } from '../audit/gateways.ts';
import { gatewayAccount } from '../kube/rights.ts';
import { startApiServer } from '../support/api-server.ts';
import { eventually } from '../support/eventually.ts';
import type { Gateway, GatewayOptions } from '../support/gateway.ts';

export const NAMESPACE = 'default';

export class Pod {
  readonly object: any;
  /** The replica that the Service has given it. */
  gateway: Gateway;

  constructor(object: any, gateway: Gateway) {
    this.object = object;
    this.gateway = gateway;
  }

  get proof() {
    return { 'proxy-authorization': `Basic ${btoa(`pod:${this.object.metadata.uid}`)}` };
  }

  socket(): net.Socket {
    const { hostname: host, port } = new URL(`http://${this.gateway.proxy}`);
    const localAddress = this.object.status.podIP;
    return net.connect({ host, port: Number(port), localAddress, noDelay: true }).on('error', () => {});
  }

  /** Sends CONNECT. It rejects with the reason if that is refused. */
  async connect(authority: string): Promise<net.Socket> {
    const options = { method: 'CONNECT', path: authority, headers: this.proof, createConnection: () => this.socket() };
    const [{ statusCode, headers }, socket] = await once(http.request(options).end(), 'connect');
    if (statusCode === 200) return socket;
    socket.destroy();
    throw new Error(headers['egress-reason']);
  }

  async tunnel(origin: string, protocol = 'http/1.1'): Promise<tls.TLSSocket> {
    const { host, hostname: servername } = new URL(origin);
    const socket = await this.connect(host);
    const secure = tls.connect({ socket, servername, ca: this.gateway.ca, ALPNProtocols: [protocol] });
    await once(secure, 'secureConnect');
    return secure.on('error', () => {});
  }

  /** One HTTP/1.1 call on a new connection, read to its end. */
  async call(url: string, { method = 'GET', headers = {}, body = undefined as string | Buffer | undefined } = {}) {
    const socket = await this.tunnel(url);
    const options = { method, headers, createConnection: () => socket };
    const request = http.request(url.replace('https:', 'http:'), options).on('error', () => {});
    const [response] = await once(request.end(body), 'response');
    await once(response.resume(), 'end');
    return { status: response.statusCode, reason: response.headers['egress-reason'], headers: response.headers };
  }
}

export async function startFleet() {
  const api = await startApiServer();
  const KUBECONFIG = await gatewayAccount(api);
  const gateways: Gateway[] = [];
  return {
    api,
    /** Resolves once the new replica is ready. */
    async replica({ args = [], env, ...options }: GatewayOptions = {}) {
      const flags = ['--tenant-networks', '127.0.0.1/32', ...args];
      const gateway = await startSealed({ ...options, args: flags, env: { KUBECONFIG, ...env } });
      gateways.push(gateway);
      await eventually(async () => (await fetch(`http://${gateway.admin}/readyz`)).ok);
      return gateway;
    },
    async pod(name: string, ip: string, gateway: Gateway, serviceAccount = 'default') {
      return new Pod(await api.pod({ namespace: NAMESPACE, name, ip, serviceAccount }), gateway);
    },
    stop: () => Promise.all([api.stop(), ...gateways.map((gateway) => gateway.stop())]),
  };
}
