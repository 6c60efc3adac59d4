! A procedure whose first instruction is the head of a loop.
subroutine burn(fuse)
  integer(8), volatile :: fuse
  do
    fuse = fuse - 1
    if (fuse == 0) exit
  end do
end subroutine
