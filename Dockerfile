# Any Debian or Ubuntu image with Node 24 and npm. workerd needs glibc, so not Alpine.
ARG BASE=node:24-bookworm-slim

FROM $BASE AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.js && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM $BASE
# workerd trusts the system's authorities, and this image has none.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/deploy /app/deploy
RUN ln -s /app/dist/cli/main.js /usr/local/bin/watchpost && install -d -o 1000 -g 1000 /data
USER 1000:1000
WORKDIR /data
EXPOSE 8787
ENTRYPOINT ["watchpost"]
CMD ["serve", "--host=0.0.0.0", "--data-dir=/data/watchpost"]
