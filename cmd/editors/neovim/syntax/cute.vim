runtime! syntax/python.vim
