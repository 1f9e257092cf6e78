ARG BUILDER=rust:1.95-bookworm
ARG BASE=redis:8.8

FROM ${BASE} AS base

# It cross-compiles for the base, and no other stage runs anything, so no platform needs emulation.
FROM --platform=$BUILDPLATFORM ${BUILDER} AS build
WORKDIR /src
COPY . .
COPY --from=base /usr/local/bin /base-bin
RUN image/stage /base-bin /out

FROM base
COPY --from=build /out /usr/local
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s CMD ["vstate-healthcheck"]
