# One container:      docker compose up
# Several machines:   POSTGRES_PASSWORD=... docker compose up api worker
x-treeaudit: &treeaudit
  build: .
  image: treeaudit
  read_only: true
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 40s

x-cluster: &cluster
  <<: *treeaudit
  profiles: [cluster]
  environment:
    TREEAUDIT_API_KEYS: ${TREEAUDIT_API_KEYS:-}
    TREEAUDIT_DATABASE_URL: postgresql://treeaudit@postgres/treeaudit
    TREEAUDIT_BROKER_URL: redis://redis
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  treeaudit:
    <<: *treeaudit
    ports: ["127.0.0.1:8000:8000"]
    environment:
      TREEAUDIT_API_KEYS: ${TREEAUDIT_API_KEYS:-}
    volumes: ["data:/data"]

  api:
    <<: *cluster
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *cluster
    command: [worker]
    healthcheck: {disable: true}
    deploy: {replicas: 2}

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: treeaudit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, treeaudit]
      interval: 5s

  # It holds only hints that a job is waiting, so it needs no volume.
  redis:
    image: redis:7
    profiles: [cluster]
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
