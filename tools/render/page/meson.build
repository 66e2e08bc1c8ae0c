# Makes the lines of a C array from page.html. A line that names one of these files becomes that file.
fs = import('fs')
page = fs.read('page.html')
foreach name : ['page.css', 'parts.js', 'report.js', 'kernels.js', 'treemap.js']
  page = page.replace('{{@0@}}\n'.format(name), fs.read(name))
endforeach
page = page.strip().replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
page = '"' + page.replace('\n', '",\n"') + '"'
configure_file(input: 'page_lines.h.in', output: 'page_lines.h',
  configuration: {'LINES': page.replace('"{{data}}"', 'NULL')})
