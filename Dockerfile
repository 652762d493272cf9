# Checks the plugin in /plugin, and writes the evidence to /evidence. docs/platforms.md has the command.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates chromium fonts-wqy-microhei git libatomic1 python3-venv \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /source/
COPY verify /source/verify
RUN python3 -m venv /opt/tool && /opt/tool/bin/pip install --no-cache-dir /source && rm -rf /source

# The mounted folder belongs to another user, and git would refuse to read it.
RUN git config --system safe.directory '*'
ENV PATH=/opt/tool/bin:$PATH DSH_INSTALLCHECK_CACHE=/cache
WORKDIR /plugin
ENTRYPOINT ["dsh-installcheck", "run", "--disposable", "--out", "/evidence"]
