"""The review store: schema, migrations and queries."""
