name: cairn

services:
  cairn:
    build: .
    # Local access has no log-in, so the port is published on loopback only.
    command:
      - serve
      - --store=redis://redis:6379
      - --access=local
    ports:
      - 127.0.0.1:10000:10000
    # Passed on from your shell or .env when they are set.
    environment:
      - CAIRN_MODEL
      - CAIRN_RATES
      - ANTHROPIC_API_KEY
      - GEMINI_API_KEY
      - GOOGLE_API_KEY
      - OPENAI_API_KEY
      - OPENAI_BASE_URL
    depends_on:
      redis:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 40s
    restart: unless-stopped

  redis:
    image: redis:7.4-alpine
    # A write is on disk before Redis confirms it, and no key is ever evicted.
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 3s
      retries: 30
    restart: unless-stopped

volumes:
  redis:
