# From the repository's root: docker build -f docker/Dockerfile -t stptester .

FROM python:3.12-slim AS wheel
WORKDIR /source
COPY pyproject.toml hatch_build.py README.md LICENSE ./
COPY stptester stptester
COPY drivers drivers
COPY scenarios scenarios
COPY examples/hdl/spacewire examples/hdl/spacewire
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM python:3.12-slim
# SPIN writes each verifier in C, and compiles it.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends spin gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
COPY --from=wheel /wheel /wheel
RUN pip install --no-cache-dir /wheel/*.whl pytest
WORKDIR /work
# No ENTRYPOINT, since CI servers start their own shell in the image.
CMD ["stptester", "run"]
