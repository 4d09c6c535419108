# From the repository's root: docker compose -f docker/compose.yaml up --build --exit-code-from tester
name: stptester

x-image: &image
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true

services:
  # No port is published: the simulated device has no authentication.
  device:
    <<: *image
    command: ["stptester", "simulate", "--host", "0.0.0.0", "--port", "10030", "--console-port", "10031"]
    healthcheck:
      # Is port 10031 (hex 272F) listening? A check that connected would push the tester off the device.
      test: ["CMD", "grep", "-q", ":272F 00000000:0000 0A", "/proc/net/tcp"]
      interval: 2s
      retries: 30

  tester:
    <<: *image
    command: ["stptester", "run", "--bench", "bench.toml"]
    depends_on:
      device:
        condition: service_healthy
    volumes:
      - ./bench.toml:/work/bench.toml:ro
      - ../logs:/work/logs
