# Engrain on PostgreSQL. Set POSTGRES_PASSWORD (letters and digits), make a key, and start:
#   docker compose run --rm engrain keys create "*" --write
#   docker compose up --detach
services:
  database:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: engrain
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, engrain]
      interval: 2s
      retries: 30
    restart: unless-stopped

  engrain:
    build: .
    environment:
      ENGRAIN_DB: postgresql://engrain:${POSTGRES_PASSWORD}@database/engrain
    ports:
      - 127.0.0.1:19191:19191
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

volumes:
  database:
