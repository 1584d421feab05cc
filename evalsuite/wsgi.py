"""The web application."""

from django.core.handlers.wsgi import WSGIHandler

from evalsuite.home import set_up_django

set_up_django()
application = WSGIHandler()
