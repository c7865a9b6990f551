# A static binary and the public certificate authorities, with no shell.
# To package a binary that is built already, give a folder with /out/foresail and /out/ca-certificates.crt:
#   docker build --build-context builder=DIR .
FROM docker.io/library/rust:1.95-alpine AS builder
RUN apk add --no-cache ca-certificates musl-dev
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package foresail \
    && mkdir /out \
    && cp target/release/foresail /etc/ssl/certs/ca-certificates.crt /out/

FROM scratch
COPY --from=builder /out/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=builder /out/foresail /foresail
USER 65532:65532
ENV HOME=/tmp SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
ENTRYPOINT ["/foresail"]
