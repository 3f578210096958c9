"""What builds and checks the site and the installs. None of it ships."""
