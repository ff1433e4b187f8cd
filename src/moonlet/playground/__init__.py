"""The playground: a local web page on which a real `Network` learns.

The page asks for one frame at a time, and training happens only while a request is answered. So
no thread runs in the background, and a tab that is closed or hidden stops its own training.

    server -> tab -> run -> problem -> shapes (generated points) or table (the user's)
                  -> views, trace and advice, which describe a run
                  -> script and download, which carry it away
"""
