import { spawnSync } from 'node:child_process';
import type { Handler } from '../support/upstream.ts';

/** Serves the repositories under `root` with git's own CGI program. */
export function gitBackend(root: string): Handler {
  return (_request, response, { method, url, headers, body }) => {
    const [path, query = ''] = url.split('?');
    const env = {
      PATH: process.env.PATH,
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'agent',
      REQUEST_METHOD: method,
      PATH_INFO: path,
      QUERY_STRING: query,
      CONTENT_TYPE: headers['content-type'],
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
      GIT_PROTOCOL: headers['git-protocol'] as string,
    };
    const { stdout } = spawnSync('git', ['http-backend'], { env, input: body, maxBuffer: 1 << 27 });
    const cut = stdout.indexOf('\r\n\r\n');
    const head = stdout.subarray(0, cut).toString().split('\r\n');
    response.writeHead(200, Object.fromEntries(head.map((line) => line.split(': ')))).end(stdout.subarray(cut + 4));
  };
}
