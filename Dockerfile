ARG BASE=python:3.12-slim

FROM ${BASE} AS build
# Comma-separated: `cluster` for PostgreSQL and Celery, `boosters` to refit XGBoost and LightGBM.
ARG EXTRAS=cluster
COPY pyproject.toml README.md /source/
COPY core /source/core
COPY service /source/service
RUN python3 -m venv /opt/treeaudit \
    && /opt/treeaudit/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM ${BASE}
ARG EXTRAS=cluster
RUN case "${EXTRAS}" in *boosters*) \
        apt-get update && apt-get install -y --no-install-recommends libgomp1 \
        && rm -rf /var/lib/apt/lists/* ;; \
    esac \
    && useradd --uid 10001 treeaudit \
    && install -d -o treeaudit /data
COPY --from=build /opt/treeaudit /opt/treeaudit
# Everything that is written goes to these two volumes, so the rest can be read-only.
ENV PATH=/opt/treeaudit/bin:/usr/local/bin:/usr/bin:/bin \
    TREEAUDIT_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels
VOLUME ["/data", "/tmp"]
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=90s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["treeaudit"]
CMD ["serve", "--host", "0.0.0.0"]
