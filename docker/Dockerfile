# Build from the repository root; docs/docker-and-clusters.md has the commands.
ARG BASE=python:3.14.8-slim-bookworm

# Empty, unless `--build-context htk=DIRECTORY` replaces it with your own installed HTK programs.
FROM scratch AS htk
COPY docker/no-htk.txt /

FROM ${BASE}

# HTK builds as 32-bit by default, and may link against X11 even in its command-line programs.
RUN if [ "$(dpkg --print-architecture)" = amd64 ]; then \
        dpkg --add-architecture i386 && i386_packages="libc6:i386 libx11-6:i386"; \
    fi \
    && apt-get update \
    && apt-get install -y --no-install-recommends libx11-6 ${i386_packages:-} \
    && rm -rf /var/lib/apt/lists/*

COPY docker/requirements.txt /opt/source/
RUN python3.14 -m venv /opt/vsr-htk \
    && /opt/vsr-htk/bin/pip install --no-cache-dir --no-deps -r /opt/source/requirements.txt

COPY pyproject.toml README.md LICENSE /opt/source/
COPY htk_templates /opt/source/htk_templates
COPY recipes /opt/source/recipes
COPY src /opt/source/src
RUN /opt/vsr-htk/bin/pip install --no-cache-dir --no-deps --no-build-isolation /opt/source \
    && useradd --uid 1000 --no-create-home researcher \
    && install -d -o researcher /work

COPY --from=htk / /opt/htk/

# Compiled kernels and font caches go to /tmp, so that any `--user` can write them.
ENV PATH=/opt/vsr-htk/bin:/usr/local/bin:/usr/bin:/bin \
    HTK_BIN=/opt/htk \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    LANG=C.UTF-8
USER researcher
WORKDIR /work
ENTRYPOINT ["vsr-htk"]
CMD ["--help"]
