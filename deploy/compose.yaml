# DOMAIN and POSTGRES_PASSWORD come from a .env file beside this one. See docs/deployment.md.
name: evalsuite

x-evalsuite: &evalsuite
  build: ..
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    EVALSUITE_PUBLIC_URL: https://${DOMAIN:?}
    DATABASE_URL: postgres://evalsuite:${POSTGRES_PASSWORD:?}@postgres/evalsuite
    CELERY_BROKER_URL: redis://redis/0
  volumes: [home:/data]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *evalsuite
    command: [web, --host, 0.0.0.0, --processes, "2"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/health').raise_for_status()"]
  worker:
    <<: *evalsuite
    command: [worker]
  scheduler:
    <<: *evalsuite
    command: [scheduler]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: evalsuite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, evalsuite]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
  proxy:
    image: caddy:2
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${DOMAIN:?}", --to, "web:8000"]
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]

volumes:
  home:
  postgres:
  certificates:
