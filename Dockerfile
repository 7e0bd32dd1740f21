FROM node:26-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node hack/image/root.ts /image

# Node, the libraries that it links, and the package: no shell and no package manager.
# hack/image/product.ts reads ENV, USER and ENTRYPOINT from here, so keep each on one line.
FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin
ENV NODE_ENV=production
# DNS look-ups and fsync share this pool, and the default of four lets slow name servers stall the log.
ENV UV_THREADPOOL_SIZE=32
# V8 would keep 64 MiB for young objects on a large machine, and too little to be fast under a small memory limit.
ENV NODE_OPTIONS=--max-semi-space-size=8
USER 65532:65532
ENTRYPOINT ["egress-warden"]
