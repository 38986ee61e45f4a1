"""The commands. Importing a module registers those in it."""
