"""PostgreSQL, through psycopg. All state is local to one transaction, as PgBouncer needs."""
