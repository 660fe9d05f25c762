start:
  description: Make the first calls of Dashboards, with what the last relation-changed gave. Return the login.
