replicas: 1
database: { url: none, password: none }
