# The folder to give to `pulumi package add`. Pulumi loads the `main` of the package.json beside this
# file, so in the repository's root it would get the library in place of the plugin.
runtime:
  name: nodejs
  options:
    packagemanager: npm
