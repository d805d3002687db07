1 unknown 10 a15d25e1                                                                                                          
unknown 1798755029697 2718480 9c9c65d6                                                                                         
