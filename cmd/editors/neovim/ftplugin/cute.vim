runtime! ftplugin/python.vim
