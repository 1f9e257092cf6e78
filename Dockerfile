# The base's glibc must be at least as new as the builder's, so Alpine bases don't work.
ARG BUILDER=rust:1.95-bookworm
ARG BASE=redis:8.8

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
RUN scripts/install /out/usr/local /usr/local

FROM ${BASE}
# Not in /usr/local/lib/redis/modules: Redis 8 loads all of that, on top of a user's loadmodule.
COPY --from=build /out/usr/local /usr/local
# Taking the script's place keeps the base's ENTRYPOINT and CMD, whatever they are.
RUN mv /usr/local/bin/docker-entrypoint.sh /usr/local/bin/base-entrypoint.sh
COPY image/docker-entrypoint.sh image/vstate-healthcheck /usr/local/bin/
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s CMD ["vstate-healthcheck"]
