name: usual
description: The usual Pulumi program for the same charts, to compare the product with
main: index.ts
runtime:
  name: nodejs
  options:
    # With Pulumi's own loader, every run would also pay for a type check.
    typescript: false
    nodeargs: --require tsx/cjs
