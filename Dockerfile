FROM debian:13-slim AS build
COPY . /orrery
RUN /orrery/dev package

FROM debian:13-slim
RUN --mount=from=build,source=/orrery/build,target=/build \
    apt-get update && apt-get install -y /build/orrery_*.deb && rm -rf /var/lib/apt/lists/* \
    && useradd --system orrery && install -d -o orrery /var/lib/orrery
USER orrery
# The data directory is ./orrery-data, unless --data or --memory says otherwise.
WORKDIR /var/lib/orrery
VOLUME /var/lib/orrery
ENV ORRERY_HOST=0.0.0.0 ORRERY_CERT_DIR=/var/lib/orrery
EXPOSE 8081
ENTRYPOINT ["orrery"]
CMD ["serve"]
