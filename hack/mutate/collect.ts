// Takes the place of node:test while mutants are tried, so that single tests can be run, and run again.
import { mock } from 'node:test';

export const collected: (() => Promise<unknown>)[] = [];

export function test(_name: string, body: (context: object) => unknown): void {
  collected.push(() => Promise.try(body, { mock }).finally(() => mock.reset()));
}

export const it = test;

export function describe(_name: string, body: () => void): void {
  body();
}
