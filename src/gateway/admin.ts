import { createServer, type Server } from 'node:http';

interface AdminOptions {
  /** Why the gateway should get no new connections, if it should not. */
  readonly unready: () => string | undefined;
  readonly metrics: () => Promise<{ readonly contentType: string; readonly text: string }>;
}

/** The admin port. It asks for no password, so it tells nothing about any one call. */
export function adminServer({ unready, metrics }: AdminOptions): Server {
  return createServer((request, response) => {
    const answer = (status: number, text: string, contentType = 'text/plain; charset=utf-8'): void => {
      response.writeHead(status, { 'content-type': contentType }).end(text);
    };
    switch (request.url?.split('?', 1)[0]) {
      case '/healthz':
        return answer(200, 'ok\n');
      case '/readyz':
        return answer(unready() === undefined ? 200 : 503, `${unready() ?? 'ok'}\n`);
      case '/metrics':
        return void metrics().then(
          ({ text, contentType }) => answer(200, text, contentType),
          () => answer(500, 'The metrics could not be collected.\n'),
        );
      default:
        return answer(404, 'Try /healthz, /readyz or /metrics.\n');
    }
  });
}
