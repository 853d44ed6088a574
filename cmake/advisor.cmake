target_link_libraries(advisor PUBLIC ZLIB::ZLIB)
