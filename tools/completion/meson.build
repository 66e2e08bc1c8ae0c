foreach command : ['fatinspect', 'fatinspect-smoke']
  install_data('fatinspect.bash', rename: command,
    install_dir: get_option('datadir') / 'bash-completion/completions', install_tag: 'completion')
endforeach
install_data('fatinspect.zsh', rename: '_fatinspect',
  install_dir: get_option('datadir') / 'zsh/site-functions', install_tag: 'completion')
